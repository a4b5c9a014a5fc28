"""The little that term suggestion knows of English."""

FUNCTION_WORDS = frozenset(
    """
    a about above across after again against all almost along already also although always am among an and
    another any are around as at be because been before being below between both but by can cannot could did
    do does doing down during each eg either else etc even ever every few for from further had has have
    having he her here hers him his how however i ie if in instead into is it its itself just least less
    made make makes many may me might more most much must my neither never no nor not now of off often on
    once one only onto or other others otherwise our out over own per rather s same several shall she should
    since so some something sometimes such t than that the their them themselves then there therefore these
    they thing this those though through thus to too toward towards under unless until up upon us used very
    via was we well were what when where whether which while who whom whose why will with within without
    would yet you your
    """.split()  # noqa: SIM905
)
