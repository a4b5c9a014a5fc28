import json

import pytest

from serendex_indexer.processor import Processor
from tests.support.corpus import surprise_model

SOURCE = '{"title": "cappuccino potato chips",\n "size": 1.10}\n'


@pytest.mark.parametrize("action", [SOURCE, SOURCE.encode(), {"_id": 1, "_source": SOURCE}])
def test_a_document_given_as_json_keeps_the_spelling_of_its_numbers(action):
    processor = Processor(surprise_model())
    (scored,) = processor([action])
    assert '"size": 1.10,' in scored["_source"]
    assert "\n" not in scored["_source"]
    assert [json.loads(scored["_source"])["surprise"]] == processor.annotate([json.loads(SOURCE)])


def test_a_score_in_a_json_document_is_replaced():
    (scored,) = Processor(surprise_model())(['{"title": "", "surprise": {"score": 1}}'])
    assert scored["_source"]["surprise"]["score"] == 0
