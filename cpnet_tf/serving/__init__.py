"""The model folder, the exporter and the predictor."""
