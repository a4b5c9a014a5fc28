import json

from tests.support.corpus import surprise_model
from tests.support.ingest import ODD, PLAIN


def test_install_status_and_uninstall(run, site, url, tmp_path):
    model = surprise_model()
    model.save(tmp_path / "model")
    site.create()
    site.write({"name": PLAIN})
    where = ("--index", site.name, "--url", url)

    wrong = run("install", tmp_path / "model", *where)
    assert wrong.exit_code == 1
    assert "(its text fields: name); name the right ones in --text" in wrong.stderr

    planned = run("install", tmp_path / "model", "--text", "name", "--dry-run", *where)
    assert f"Would set the final pipeline of index {site.name}" in planned.stdout
    assert "serendex install" in run("status", *where).stderr

    assert (
        f"Model {model.id} is installed"
        in run("install", tmp_path / "model", "--text", "name", *where).stdout
    )
    site.bulk({"create": {}}, {"name": ODD})
    found = json.loads(run("status", "--json", *where).stdout)
    assert [found[key] for key in ("model", "current", "stale", "failed")] == [model.id, 1, 1, 0]
    table = run("status", *where).stdout
    assert ["stale", "1", "50.0%"] in [line.split() for line in table.splitlines()]
    assert "serendex reindex" in table

    assert run("status", *where).exit_code == 0
    site.request("PUT", f"/{site.name}/_settings", body={"index.final_pipeline": None})
    broken = run("status", *where)
    assert (broken.exit_code, run("status", "--json", *where).exit_code) == (1, 1)
    assert "Problem: " in broken.stdout

    assert run("uninstall", *where).exit_code == 0
    assert site.write({"name": ODD}) == [{"name": ODD}]
