"""A model as a folder (ONNX graph, safetensors weights, manifest), and running it without torch."""
