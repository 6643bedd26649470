# Serves a model folder with TF Serving:  MODEL=./saved_models/runs/NAME docker compose up
services:
  serving:
    image: tensorflow/serving:2.21.0
    platform: linux/amd64
    environment:
      MODEL_NAME: cpnet
    # Leave --enable_batching off: it fails requests of different sizes, and its padding adds
    # false points.
    ports:
      # The server has no authentication, so only this machine may reach it.
      - 127.0.0.1:8500:8500
      - 127.0.0.1:8501:8501
    volumes:
      - ${MODEL:-./saved_models/wcpnet_modelnet40}:/models/cpnet:ro
