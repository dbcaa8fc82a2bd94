"""Whatever a model of random weights writes under a random schema fits it, says Python's jsonschema."""

import pytest
import surefoot
from random_schemas import Schemas, assert_fits
from tiny_models import EOS, FIRST_BYTE

pytestmark = pytest.mark.native

# Without these it would seldom end a string.
CLOSING = {FIRST_BYTE + ord(letter): 3.0 for letter in '"]}'} | {FIRST_BYTE + ord("\\"): 2.0, EOS: 2.0}


@pytest.mark.parametrize("sampling", [{}, {"temperature": 1.5, "top_k": 0, "top_p": 1, "min_p": 0}])
def test_every_finished_reply_fits_its_schema(random_model, sampling):
    schemas = Schemas(seed=len(sampling))
    finished = 0
    with surefoot.Model(random_model, device="cpu", threads=1) as model, surefoot.Session(model) as session:
        for seed in range(150):
            schema = schemas.root().schema
            session.reset()
            try:
                text = "true" if schema is True else schema
                reply = session.send(
                    "Go", json_schema=text, seed=seed, max_tokens=400, logit_biases=CLOSING, **sampling
                )
            except surefoot.ArgumentError as error:
                assert "no value fits" in str(error)
                continue
            if reply.finish_reason == "stop":
                assert_fits(schema, reply.text)
                finished += 1
    assert finished > 110
