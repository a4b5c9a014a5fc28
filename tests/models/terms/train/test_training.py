from random import Random

import numpy as np
import pytest
import torch
import transformers

from serendex_models.errors import InputError
from serendex_models.pretrained import MULTILINGUAL, choose_encoder
from serendex_models.terms.design import Design
from serendex_models.terms.encoder import Encoder
from serendex_models.terms.features import WordFeatures
from serendex_models.terms.runtime import session
from serendex_models.terms.sources.glossary import make_glossary, sampled
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train import autoencoder, export, pretrained, sda
from serendex_models.terms.train.evidence import Evidence, Weights
from serendex_models.terms.train.examples import Links, make_examples, typed
from serendex_models.terms.train.holdout import Trials, calibrate, learn_weights
from serendex_models.terms.train.inputs import make_inputs
from serendex_models.terms.train.network import seeded
from serendex_models.terms.train.training import train_terms
from serendex_models.terms.words import words
from tests.support.glossary import DESCRIPTIONS, glossary, shop_documents, terms_model, train

ROWS = [(row["term"], row["text"]) for row in glossary()]


@pytest.fixture(scope="module")
def encoder_folder(tmp_path_factory):
    """A small transformer with random weights."""
    folder = tmp_path_factory.mktemp("encoder")
    known = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        *sorted({word for row in ROWS for word in words(" ".join(row))}),
    ]
    transformers.BertTokenizer(vocab={word: number for number, word in enumerate(known)}).save_pretrained(
        folder
    )
    config = transformers.BertConfig(
        vocab_size=len(known) + 1,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
    )
    with seeded(0):
        transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def encoder(encoder_folder):
    return pretrained.export_encoder(encoder_folder, wording=True)


def prepared(encoder=None, layers=(128, 64), **design):
    examples = make_examples(
        make_glossary(ROWS), ["the printer is out of paper", "spam is junk"], copies=100, seed=0
    )
    features = WordFeatures.fit(examples.texts[: examples.clean_count])
    inputs = make_inputs(examples, features, encoder, wording=True, seed=0)
    dense = torch.from_numpy(inputs.dense)
    torch.manual_seed(0)
    return examples, features, inputs, dense, autoencoder.make_stack(dense, layers, Design(**design))


def test_the_exported_encoder_agrees_with_torch(encoder_folder, encoder):
    pooled = pretrained.Pooled(transformers.AutoModel.from_pretrained(encoder_folder).eval(), wording=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder_folder)
    texts = [text for _, text in ROWS[:9]]
    with torch.no_grad():
        expected = np.concatenate([pooled(tokenizer(text, return_tensors="pt").input_ids) for text in texts])
    np.testing.assert_allclose(encoder.encode_all(texts), expected, atol=0.02)
    np.testing.assert_allclose(encoder.running.encode(texts), expected, atol=0.02)


def test_a_text_gets_the_same_vector_alone_and_beside_longer_ones(encoder_folder, monkeypatch):
    monkeypatch.setattr(export, "_LEAST_FOR_INT8", 100)
    running = pretrained.export_encoder(str(encoder_folder)).running
    texts = [text[:cut] for _, text in ROWS[:9] for cut in (12, 99)]
    alone = np.concatenate([running.encode_all([text]) for text in texts])
    np.testing.assert_allclose(running.encode_all(texts), alone, atol=1e-6)


@pytest.mark.parametrize(("least_for_int8", "tolerance"), [(10**9, 1e-4), (1_000, 0.25)])
def test_onnx_agrees_with_the_network_that_torch_trained(encoder, monkeypatch, least_for_int8, tolerance):
    monkeypatch.setattr(export, "_LEAST_FOR_INT8", least_for_int8)
    examples, features, inputs, dense, stack = prepared(encoder)
    autoencoder.pretrain(stack, dense, examples, epochs=10)
    autoencoder.fine_tune(stack, dense, examples, examples.described, epochs=1)
    codes = autoencoder.codes(stack, dense)
    output = Evidence(examples, codes, inputs, Links(*np.zeros((2, 0), int))).summed(Weights())
    network, sentences = (
        session(sda.folded_graph(stack, inputs, output)),
        encoder.encode_all(examples.texts),
    )
    for row, text in enumerate(examples.texts):
        numbers, values = features.vector(text)
        given = {"features": numbers, "values": values, "sentence": sentences[row : row + 1]}
        np.testing.assert_allclose(network.run(None, given)[0][0], output.dense @ codes[row], atol=tolerance)


def test_the_stored_layer_is_the_weighted_sum_that_was_tried_on_held_out_rows():
    examples, _, inputs, dense, stack = prepared()
    codes, weights = autoencoder.codes(stack, dense), Weights(*range(1, 10))
    evidence = Evidence(examples, codes, inputs, examples.described.where([0, 5]))
    tried = sum(
        weight * kind for weight, kind in zip(weights, evidence.each(codes, inputs.sparse), strict=True)
    )
    layer = evidence.summed(weights)
    best = np.maximum.reduceat(codes @ layer.dense.T, np.searchsorted(layer.units.terms, range(12)), axis=1)
    np.testing.assert_allclose(best + (inputs.sparse @ layer.sparse).toarray() + layer.bias, tried, atol=1e-3)
    assert not set(examples.described.texts[[0, 5]]) & set(layer.units.texts)


def test_pretraining_draws_typed_copies_towards_their_clean_texts():
    examples, _, _, dense, stack = prepared()

    def likeness():
        codes = autoencoder.codes(stack, dense)
        return (codes[examples.clean_count :] * codes[examples.copied]).sum(1).mean()

    before, weights = likeness(), [layer.weight.clone() for layer in stack.layers]
    autoencoder.pretrain(stack, dense, examples, epochs=10)
    assert likeness() > before
    assert all((layer.weight != old).any() for layer, old in zip(stack.layers, weights, strict=True))


def test_typing_noise_cuts_endings_drops_words_and_makes_typos():
    text, random = "return the computer to some previous state", Random(0)
    copies = [typed(text, random) for _ in range(100)]
    assert any(text.startswith(copy) and copy.split()[-1] not in text.split() for copy in copies)
    assert any(set(copy.split()) < set(text.split()) and copy.endswith("state") for copy in copies)
    assert any(not set(copy.split()[:-1]) <= set(text.split()) for copy in copies)


def test_held_out_rows_teach_which_evidence_counts_and_give_calibrated_confidence():
    random, true = np.random.default_rng(0), Weights(1, 3, 0, 0, 8, 0, 0, 0, 0)
    evidence = random.normal(0, 0.3, (4000, 20, len(true))).astype(np.float32)
    truths = (evidence @ true + random.gumbel(size=(4000, 20))).argmax(1)
    trials = Trials(evidence, truths, random.integers(5, 80, 4000), np.arange(4000) < 3000, evidence[:, :0])
    learnt = learn_weights(trials)
    np.testing.assert_allclose(learnt, true, atol=0.4)
    calibration, scores = calibrate(trials, learnt, 20), evidence @ np.float32(learnt)
    fits = np.array([calibration.fit(row.max(), 80, 1) for row in scores])
    assert np.mean(fits >= 0.5) == pytest.approx(0.96, abs=0.015)
    confidence = fits * [calibration.shares(row, 80).max() for row in scores]
    assert confidence.mean() == pytest.approx((scores.argmax(1) == truths).mean(), abs=0.03)


def test_the_default_encoder_understands_words_that_the_glossary_lacks(tmp_path):
    terms, texts = zip(*((term, some[0]) for term, some in DESCRIPTIONS.items()), strict=True)
    train_terms(texts, terms=terms).save(tmp_path / "model")
    model = Suggester.load(tmp_path / "model")
    assert model.settings["encoder"] == sda.GLOSSARY.english_encoder
    assert model.suggest("carbonated beverage")[0].term == "soda"
    assert model.suggest("stops hackers connecting")[0].term == "firewall"
    assert model.suggest("who won the football match last night") == model.suggest("asdfgh qwrtzp") == []


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("ORGANIC DARK CHOCOLATE WITH SEA SALT", True),
        ("Ein Programm, das unerwünschte Verbindungen aus dem Netzwerk blockiert", False),
        ("un programa que bloquea las conexiones no deseadas de la red", False),
        ("コンピューターを以前の状態に戻す機能", False),
    ],
)
def test_the_encoder_follows_the_language(text, english):
    chosen = choose_encoder([text], sda.GLOSSARY.english_encoder)
    assert chosen == (sda.GLOSSARY.english_encoder if english else MULTILINGUAL)


def test_a_seed_gives_one_model_and_leaves_the_callers_randomness_alone():
    state = torch.get_rng_state()
    assert train().id == terms_model().id
    assert torch.equal(state, torch.get_rng_state())


def test_a_query_log_merges_spellings_and_completes_the_popular_query_first():
    log = [("Soda", "Cola, 6 cans")] * 3 + [("soda ", "Lemon fizz")] + [("soap", "Hand wash"), ("soup", None)]
    log += [("C++", "a compiler book"), ("C#", "a book on .NET"), (None, "no query")]
    model = train_terms([text for _, text in log], terms=[term for term, _ in log], encoder=None)
    assert model.terms == ["C#", "C++", "soap", "soda", "soup"]
    assert model.suggest("so")[0].term == "soda"
    assert model.suggest("c+")[0].term == "C++"


def test_japanese_needs_no_spaces():
    rows = {"システムの復元": "コンピューターを以前の状態に戻す", "プリンター": "文書を紙に印刷する機械"}
    model = train_terms(rows.values(), terms=rows, encoder=None)
    assert [model.suggest(text)[0].term for text in ("前の状態に戻したい", "紙に印刷", "ﾌﾟﾘ")] == [
        "システムの復元",
        "プリンター",
        "プリンター",
    ]


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["a", "b"], {"terms": ["x", "X"]}, "two or more terms"),
        (["", None], {"terms": ["x", "y"]}, "two or more terms"),
        (["?", "!"], {"terms": ["+", "-"], "encoder": None}, "no words"),
        (["a", "b"], {"terms": ["x"]}, "differ in number"),
        (["a", "b"], {"terms": ["x" * 201, "y"]}, "swapped"),
        ("ab", {"terms": ["x", "y"]}, "is one string"),
        (["a", "b"], {"terms": ["x", "y"], "keywords": ["x", "y"]}, "not both"),
        (["a", "b"], {"terms": ["x", "y"], "encoder": "/no/such/folder"}, "set `encoder` to"),
        (["a", "b"], {"terms": ["x", "y"], "encoder": "e", "design": Design(method="paper")}, "words alone"),
    ],
)
def test_unusable_input_is_named(texts, options, message):
    with pytest.raises(InputError, match=message):
        train_terms(texts, **options)


def test_training_again_encodes_only_the_new_texts(encoder_folder, encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("SERENDEX_CACHE", str(tmp_path))
    monkeypatch.setattr(pretrained, "_export", lambda name, wording: encoder)
    encoded, encode_all = [], Encoder.encode_all
    monkeypatch.setattr(
        Encoder, "encode_all", lambda self, texts: encoded.append(texts) or encode_all(self, texts)
    )
    titles, options = (
        [row["title"] for row in shop_documents()],
        {"encoder": encoder_folder, "dictionary": None},
    )
    first = train_terms(titles, **options)
    assert train_terms(titles[::-1], **options).id == first.id
    assert len(encoded) == 1
    assert "waffle" in train_terms([*titles, *(f"{title} waffle" for title in titles[::9])], **options).terms
    assert 0 < len(encoded[1]) < len(encoded[0]) / 3


def test_missing_values_count_as_empty():
    nan = float("nan")
    terms, texts = zip(*ROWS, (nan, "no term"), (None, "no term"), strict=True)
    assert train_terms(texts, terms=terms, unlabelled=[nan, None], encoder=None).id == terms_model().id


def test_a_model_of_clicked_titles_answers_descriptions_and_offers_no_address():
    rows = [(row["kind"], row["title"]) for row in shop_documents()] + [("jane@example.com", "Acme Soda")] * 9
    model = train_terms([text for _, text in rows], terms=[term for term, _ in rows], encoder=None)
    assert model.suggest("a dip that I eat with garlic bread")[0].term == "hummus"
    assert model.suggest("jane", min_confidence=0) == model.suggest("who won the match") == []


def test_a_sample_draws_from_the_whole_stream():
    assert np.mean(sampled(range(10_000), 500, seed=0)) == pytest.approx(5_000, abs=400)
