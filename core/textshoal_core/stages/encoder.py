import pyarrow as pa

from textshoal_core.arrays import VECTOR_TYPE, to_column
from textshoal_core.features.bert.windows import Windower
from textshoal_core.features.families import load_encoder
from textshoal_core.stages.base import ArrowStage, parameter


class TextEncoder(ArrowStage):
    """Texts to vectors, by the encoder in a folder, of any family. No features give zeros."""

    inputCol = parameter("inputCol", "column of text")
    outputCol = parameter("outputCol", "the embedding")
    defaults = {"inputCol": "clean_text", "outputCol": "embedding"}

    def outputs(self) -> pa.Schema:
        return pa.schema([(self.getOrDefault(self.outputCol), VECTOR_TYPE)])

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        texts = [text or "" for text in columns[0].to_pylist()]
        return [to_column(self.loaded(load_encoder).encode(texts))]


class TextWindows(ArrowStage):
    """Cuts a text into pieces that fit a BERT's window. One that it cannot read gives none."""

    inputCol = parameter("inputCol", "column of text")
    outputCol = parameter("outputCol", "the pieces, one a line")
    defaults = {"inputCol": "clean_text", "outputCol": "windows"}

    def outputs(self) -> pa.Schema:
        return pa.schema([(self.getOrDefault(self.outputCol), pa.string())])

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        windower = self.loaded(Windower)
        pieces = ["\n".join(windower.texts(text or "")) for text in columns[0].to_pylist()]
        return [pa.array(pieces, pa.string())]
