"""BERTopic as its quick start has it: python bertopic_script.py DOCUMENTS MODEL MAX_TOKENS"""

import json
import sys
from pathlib import Path

from bertopic import BERTopic
from sentence_transformers import SentenceTransformer

with Path(sys.argv[1]).open() as lines:
    texts = [json.loads(line)["text"] for line in lines]
model = SentenceTransformer(sys.argv[2], device="cpu")
model.max_seq_length = int(sys.argv[3])
print(BERTopic(embedding_model=model).fit(texts).get_topic_info())
