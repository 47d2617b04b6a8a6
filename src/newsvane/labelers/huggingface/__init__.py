"""Hugging Face classifiers, converted once to ONNX."""
