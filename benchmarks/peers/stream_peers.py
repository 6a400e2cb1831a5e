"""Kafka to Delta as people build it from stock parts. The argument is a JSON task."""

import gzip
import json
import os
import sys

import numpy as np
import pandas as pd
from pyspark.ml import Pipeline
from pyspark.ml.clustering import LDA, KMeans
from pyspark.ml.feature import CountVectorizer, RegexTokenizer, StopWordsRemover
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession, functions

TASK = json.loads(sys.argv[1])


def spark_nlp(spark, documents, training):
    from sparknlp import annotator, base

    bert = annotator.BertEmbeddings.loadSavedModel(TASK["model"], spark).setDimension(384)
    bert.setInputCols("document", "token").setOutputCol("tokens").setStorageRef("model")
    bert.setMaxSentenceLength(TASK["max_tokens"]).setBatchSize(TASK["batch_size"])
    stages = [
        base.DocumentAssembler().setInputCol("text").setOutputCol("document"),
        annotator.RegexTokenizer().setInputCols("document").setOutputCol("token"),
        bert,
        annotator.SentenceEmbeddings().setInputCols("document", "tokens").setOutputCol("mean"),
        base.EmbeddingsFinisher().setInputCols("mean").setOutputCols("vectors"),
    ]
    embedded = Pipeline(stages=stages).fit(training).transform(documents)
    return embedded.withColumn("features", array_to_vector(embedded["vectors"][0])), 384


def once_a_worker(load):
    """Kept on a module that workers have, because this script reaches them only as a pickle."""
    if not hasattr(sys, "peer_model"):
        sys.peer_model = load()
    return sys.peer_model


def sentence_transformers(spark, documents, training):
    def load():
        import torch
        from sentence_transformers import SentenceTransformer

        torch.set_num_threads(1)
        model = SentenceTransformer(TASK["model"], device="cpu")
        model.max_seq_length = TASK["max_tokens"]
        return model

    @functions.pandas_udf("array<float>")
    def embed(texts: pd.Series) -> pd.Series:
        return pd.Series(list(once_a_worker(load).encode(texts.tolist())))

    return documents.withColumn("features", array_to_vector(embed("text"))), 384


def our_encoder(spark, documents, training):
    def embed(batches):
        from pathlib import Path

        from textshoal_core.arrays import to_column
        from textshoal_core.features.bert.encoder import BertEncoder

        encoder = once_a_worker(lambda: BertEncoder(Path(TASK["model"])))
        for batch in batches:
            vectors = encoder.encode(batch["text"].to_pylist())
            yield batch.append_column("vector", to_column(vectors))

    embedded = documents.mapInArrow(embed, "doc_id string, text string, vector array<float>")
    return embedded.withColumn("features", array_to_vector(embedded["vector"])), 384


def word_vector_udf(spark, documents, training):
    with gzip.open(TASK["model"], "rt") as lines:
        rows = [line.rstrip().split(" ") for line in lines]
    vectors = {row[0]: np.array(row[1:], np.float32) for row in rows if len(row) > 2}
    width, shared = len(next(iter(vectors.values()))), spark.sparkContext.broadcast(vectors)

    @functions.udf("array<float>")
    def embed(text):
        import jieba

        known = shared.value
        words = (part for word in jieba.cut(text) for part in ([word] if word in known else word))
        found = [known[word] for word in words if word in known]
        return np.mean(found, axis=0).tolist() if found else [0.0] * width

    return documents.withColumn("features", array_to_vector(embed("text"))), width


def stock_lda(spark, documents, training):
    stages = [
        RegexTokenizer(inputCol="text", outputCol="tokens", pattern=r"\W+"),
        StopWordsRemover(inputCol="tokens", outputCol="words"),
        CountVectorizer(inputCol="words", outputCol="counts", minDF=2, maxDF=0.25),
        LDA(featuresCol="counts", topicDistributionCol="features", k=20, maxIter=50, seed=0),
    ]
    return Pipeline(stages=stages).fit(training).transform(documents), 20


def main():
    os.environ["PYSPARK_PYTHON"] = sys.executable
    spark = SparkSession.builder.config(map=TASK["conf"]).getOrCreate()
    records = spark.readStream.load(format="kafka", **TASK["kafka"])
    fields = functions.from_json(records["value"].cast("string"), "id string, text string")
    documents = records.select(fields["id"].alias("doc_id"), fields["text"].alias("text"))
    featured, width = globals()[TASK["kind"]](spark, documents, spark.read.json(TASK["training"]))
    # Where the centres lie makes no difference to the cost of finding the nearest.
    points = np.random.default_rng(0).normal(size=(200, width)).tolist()
    rows = spark.createDataFrame([(Vectors.dense(point),) for point in points], ["features"])
    assigned = KMeans(k=TASK["k"], maxIter=1, seed=0).fit(rows).transform(featured)
    sink = assigned.select("doc_id", "text", "prediction").writeStream.format("delta")
    sink.option("checkpointLocation", f"{TASK['table']}-checkpoint").start(TASK["table"])
    spark.streams.awaitAnyTermination()


if __name__ == "__main__":
    main()
