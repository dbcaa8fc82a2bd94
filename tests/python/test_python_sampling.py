"""Log-probabilities, penalties and biases, against a forward pass in NumPy."""

import math
import pickle

import numpy as np
import pytest
import surefoot as sf
import tiny_models
from tiny_models import FIRST_BYTE

pytestmark = pytest.mark.native

GREEDY = {"temperature": 0, "ignore_stop_tokens": True}


def logits_behind(reply):
    tokens = [*reply.prompt_tokens, *reply.tokens[:-1]]
    return tiny_models.logits_of(tiny_models.random_weights(), tokens, stored=np.float16)[-len(reply.tokens) :]


def test_scores_are_the_log_softmax_of_the_logits(random_model):
    session = sf.Session(sf.Model(random_model, device="reference"))
    reply = session.complete(
        "abc", max_tokens=6, seed=1, ignore_stop_tokens=True, log_probabilities=True, alternatives=3
    )
    logits = logits_behind(reply)
    expected = logits - np.log(np.exp(logits).sum(-1, keepdims=True))
    # A logit and the sum may each be off by one unit in the last place of the F16 that keys and values are kept in.
    tolerance = 2**-9 * np.abs(logits).max()
    assert [score.token for score in reply.scores] == list(reply.tokens)
    for score, row in zip(reply.scores, expected, strict=True):
        assert [other.token for other in score.alternatives] == np.argsort(-row)[:3].tolist()
        for each in score, *score.alternatives:
            assert each.log_probability == pytest.approx(row[each.token], abs=tolerance)
    assert pickle.loads(pickle.dumps(reply)) == reply and session.complete("abc", max_tokens=2).scores == ()


def test_a_chunk_has_the_scores_of_all_its_tokens(greeter):
    stream = sf.Session(sf.Model(greeter)).stream("x", log_probabilities=True)
    chunks = list(stream)
    assert [b"".join(score.bytes for score in chunk.scores).decode() for chunk in chunks] == list("Hi 🎄!")
    assert [score for chunk in chunks for score in chunk.scores] == list(stream.reply.scores)
    assert "".join(score.text for score in stream.reply.scores) == "Hi " + "\ufffd" * 4 + "!"


def test_penalties_and_biases_move_the_logits(random_model):
    biases = {40: 3.0, np.int64(41): 2, 42: -math.inf}
    session = sf.Session(sf.Model(random_model, device="reference"))
    options = {"presence_penalty": 0.25, "frequency_penalty": 0.75, "logit_biases": biases}
    reply = session.complete("abc", max_tokens=30, **options, **GREEDY)
    for position, row in enumerate(logits_behind(reply)):
        counts = np.bincount(np.array(reply.tokens[:position], int), minlength=len(row))
        row[list(biases)] += list(biases.values())
        assert reply.tokens[position] == (row - 0.25 * (counts > 0) - 0.75 * counts).argmax()
    assert reply.tokens != session.complete("abc", max_tokens=30, logit_biases=biases, **GREEDY).tokens


def test_a_banned_token_never_comes(endless):
    session = sf.Session(sf.Model(endless))
    reply = session.send("x", max_tokens=4, logit_biases={FIRST_BYTE + ord("c"): -math.inf, FIRST_BYTE + ord("a"): 50})
    assert reply.text == "abab"
