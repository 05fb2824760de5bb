FROM python:3.12-slim

COPY . /source
RUN PIP_NO_CACHE_DIR=1 python /source/scripts/install.py /opt/srm-lab --copy \
    && useradd --create-home app
USER app
WORKDIR /home/app

ENV PATH=/opt/srm-lab/bin:$PATH PYTHONPYCACHEPREFIX=/home/app/.cache/python
ENV PORT=8501 STREAMLIT_SERVER_HEADLESS=true
EXPOSE 8501
# Every interface of the container, which is reachable only where its port is published.
CMD ["sh", "-c", "exec srm-lab app --host 0.0.0.0 --port $PORT"]
