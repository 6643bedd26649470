# A slim Python image, with CUDA from pip: the official TensorFlow GPU images have shipped with a
# cuDNN that does not match, and then run on the CPU without a word.
ARG BASE_IMAGE=python:3.12-slim
FROM ${BASE_IMAGE}

# gpu, or cpu for an image without CUDA.
ARG DEVICE=gpu
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1

# The dependencies get a layer of their own, which a change of code leaves cached.
COPY setup.cfg /src/
RUN python3 -m venv /opt/venv \
    && python -c "import configparser, os; c = configparser.ConfigParser(); c.read('/src/setup.cfg'); \
print(c['options']['install_requires'], {'gpu': c['options.extras_require']['gpu'], 'cpu': ''}[os.environ['DEVICE']])" \
    > /src/requirements.txt \
    && pip install -r /src/requirements.txt

COPY pyproject.toml README.md LICENSE /src/
COPY cpnet_tf /src/cpnet_tf
RUN pip install --no-deps /src \
    && useradd --create-home --uid 1000 cpnet \
    && install -d -o cpnet -g cpnet /data /runs

# The caches live in the volumes, so that any --user can write them.
ENV CPNET_DEVICE=${DEVICE} CPNET_RUNS=/runs CPNET_CACHE=/runs/cache KERAS_HOME=/tmp/keras \
    MPLCONFIGDIR=/tmp/matplotlib
USER cpnet
WORKDIR /runs
VOLUME ["/data", "/runs"]
ENTRYPOINT ["cpnet"]
CMD ["train", "--layer=wcpl"]
