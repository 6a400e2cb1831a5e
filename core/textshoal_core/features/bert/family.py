"""`--features bert`: pooled vectors from a BERT-family model."""

import logging
from collections.abc import Sequence

from textshoal_core.features.bert.convert import bert_folder
from textshoal_core.features.bert.encoder import BertEncoder
from textshoal_core.features.bert.source import ENGLISH_MODEL, MULTILINGUAL_MODEL
from textshoal_core.features.encoder import read_manifest
from textshoal_core.features.families import Features, Texts
from textshoal_core.settings import FeatureSettings
from textshoal_core.stages import TextEncoder
from textshoal_core.text.language import non_english_share

_MULTILINGUAL_FROM = 0.02
# Spark NLP's BertEmbeddings reads WordPiece vocabularies only.
_MULTILINGUAL_WORD_PIECES = "google-bert/bert-base-multilingual-cased"

log = logging.getLogger(__name__)
load_encoder = BertEncoder


def build(texts: Texts, settings: FeatureSettings) -> Features:
    model = settings.model or _model_for(texts.sample, settings.engine)
    if settings.engine == "spark-nlp":
        from textshoal_core.features.bert.spark_nlp import spark_nlp_features

        return spark_nlp_features(texts.spark, model, settings)
    folder = bert_folder(model, settings.precision, settings.pooling, settings.max_tokens)
    manifest = read_manifest(folder)
    chosen = {"model": model, "pooling": manifest["pooling"]}
    return Features([TextEncoder(folder)], manifest["width"], chosen=chosen)


def _model_for(sample: Sequence[str], engine: str) -> str:
    share = non_english_share(sample)
    if share < _MULTILINGUAL_FROM:
        return ENGLISH_MODEL
    model = _MULTILINGUAL_WORD_PIECES if engine == "spark-nlp" else MULTILINGUAL_MODEL
    log.info("%.0f%% of the texts are not English: using the multilingual %s", 100 * share, model)
    return model
