import pyarrow as pa

from textshoal_core.reading.columns import join_texts
from textshoal_core.stages.base import ArrowStage, parameter
from textshoal_core.text.cleaning import clean
from textshoal_core.text.masking import mask


class TextCleaner(ArrowStage):
    """Joins text columns, any of which may be null, and takes out what is not the message."""

    inputCols = parameter("inputCols", "columns of text")
    outputCol = parameter("outputCol", "the cleaned text, empty if there was none")
    clean = parameter("clean", "remove HTML, headers, quotes and signatures; if false, only mask")
    defaults = {"inputCols": ["text"], "outputCol": "clean_text", "clean": True}

    def inputs(self) -> list[str]:
        return self.getOrDefault(self.inputCols)

    def outputs(self) -> pa.Schema:
        return pa.schema([(self.getOrDefault(self.outputCol), pa.string())])

    def compute(self, *columns: pa.Array) -> list[pa.Array]:
        tidy = clean if self.getOrDefault(self.clean) else mask
        rows = zip(*(column.to_pylist() for column in columns), strict=True)
        return [pa.array([tidy(join_texts(row) or "") for row in rows], pa.string())]
