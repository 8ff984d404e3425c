FROM python:3.11-slim

COPY requirements.txt /source/
RUN pip install --no-cache-dir -r /source/requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source && rm -r /source \
    && useradd --create-home tauboard && install -d -o tauboard /var/lib/tauboard

USER tauboard
ENV TAUBOARD_HOME=/var/lib/tauboard/home TAUBOARD_DATA=/var/lib/tauboard/data
VOLUME /var/lib/tauboard
EXPOSE 8000
CMD ["tauboard", "serve", "--host", "0.0.0.0"]
