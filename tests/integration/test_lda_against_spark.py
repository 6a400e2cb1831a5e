"""Where our own LDA maths stands in for Spark's, it gives what Spark gives."""

import numpy as np
import pytest
from pyspark.ml.clustering import LDA

from textshoal_core.features.families import Texts
from textshoal_core.features.lda.fitting import counted, fit_topics, likelihood_bound
from textshoal_core.features.lda.topics import Topics
from textshoal_core.features.lda.trial import trial_topics
from textshoal_core.settings import FeatureSettings

SETTINGS = FeatureSettings(features="lda", topics=6, lda_iterations=20)


@pytest.fixture(scope="module")
def corpus(spark):
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.full(6, 0.1), 400) @ random.dirichlet(np.full(600, 0.1), 6)
    texts = [" ".join(f"w{n}" for n in random.choice(600, 25, p=each)) for each in shares]
    frame = spark.createDataFrame(enumerate([*texts, ""]), "_row long, clean_text string")
    with counted(Texts(spark, [], [], frame), SETTINGS) as words:
        yield words


def test_mixtures_and_the_likelihood_bound_are_sparks(corpus):
    model = LDA(featuresCol="counts", k=6, maxIter=5, seed=0, subsamplingRate=1, learningOffset=1)
    model = model.fit(corpus.frame)
    prior = model.estimatedDocConcentration().toArray()
    topics = Topics(corpus.vocabulary, model.topicsMatrix().toArray(), prior)
    rows = model.transform(corpus.frame).collect()
    mixtures = topics.mixtures(topics.count([row.words for row in rows]))

    assert np.abs(mixtures - [row.topicDistribution for row in rows]).mean() < 0.01
    assert likelihood_bound(corpus, topics) == pytest.approx(
        model.logLikelihood(corpus.frame), 2e-3
    )


def test_a_trial_fits_as_well_as_spark_does(corpus):
    sparks = fit_topics(corpus, SETTINGS, seed=0)
    counts = sparks.count([row.words for row in corpus.frame.collect()])
    trials = [trial_topics(corpus.vocabulary, counts, SETTINGS, seed) for seed in range(5)]
    perplexities = [each.completion_perplexity(counts, seed=0) for each in trials]

    assert np.median(perplexities) == pytest.approx(sparks.completion_perplexity(counts, 0), 0.15)
    assert np.median([each.prior for each in trials]) == pytest.approx(np.median(sparks.prior), 0.3)
