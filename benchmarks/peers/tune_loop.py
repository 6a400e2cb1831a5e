"""Choose LDA's topics and k by a plain loop of Spark fits. The argument is a JSON task."""

import json
import sys
from statistics import mean

from pyspark.ml import Pipeline
from pyspark.ml.clustering import LDA, KMeans
from pyspark.ml.evaluation import ClusteringEvaluator
from pyspark.ml.feature import CountVectorizer, RegexTokenizer, StopWordsRemover
from pyspark.sql import SparkSession, functions

task = json.loads(sys.argv[1])
spark = SparkSession.builder.config(map=task["conf"]).getOrCreate()
documents = spark.read.json(task["documents"]).repartition(spark.sparkContext.defaultParallelism)
stages = [
    RegexTokenizer(inputCol="text", outputCol="tokens", pattern=r"\W+"),
    StopWordsRemover(inputCol="tokens", outputCol="words"),
    CountVectorizer(inputCol="words", outputCol="counts", minDF=5, maxDF=0.25),
]
fold = functions.pmod(functions.hash("id"), functions.lit(task["folds"])).alias("fold")
counts = Pipeline(stages=stages).fit(documents).transform(documents).select("counts", fold).cache()


def fit_topics(rows, topics):
    return LDA(featuresCol="counts", k=topics, seed=0, **task["lda"]).fit(rows)


def perplexity(topics):
    splits = (
        (counts.where(f"fold != {n}"), counts.where(f"fold = {n}")) for n in range(task["folds"])
    )
    return mean(fit_topics(kept, topics).logPerplexity(held_out) for kept, held_out in splits)


best = fit_topics(counts, min(task["topics"], key=perplexity))
mixtures = (
    best.transform(counts).select(functions.col("topicDistribution").alias("features")).cache()
)
for k in task["ks"]:
    model = KMeans(k=k, seed=0).fit(mixtures)
    print(k, model.summary.trainingCost, ClusteringEvaluator().evaluate(model.transform(mixtures)))
