"""BERT-family encoders on ONNX Runtime."""
