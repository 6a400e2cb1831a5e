"""`--features vectors`: pooled word vectors from a file."""

from textshoal_core.errors import TextshoalError
from textshoal_core.features.encoder import read_manifest
from textshoal_core.features.families import Features, Texts
from textshoal_core.features.vectors.convert import vectors_folder
from textshoal_core.features.vectors.encoder import VectorsEncoder
from textshoal_core.runtime.hadoop import local_file
from textshoal_core.settings import FeatureSettings
from textshoal_core.stages import TextEncoder

load_encoder = VectorsEncoder


def build(texts: Texts, settings: FeatureSettings) -> Features:
    if not settings.vectors:
        raise TextshoalError("--features vectors needs a word-vector file: give --vectors FILE.")
    folder = vectors_folder(
        local_file(texts.spark, settings.vectors),
        pooling=settings.pooling or "mean",
        oov=settings.oov,
        user_dict=texts.user_dict,
    )
    return Features([TextEncoder(folder)], read_manifest(folder)["width"])
