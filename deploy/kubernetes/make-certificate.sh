#!/bin/sh
# Writes tls.key and tls.crt, good for 30 days, into a new folder that only you can read.
# The certificate is its own authority, so a cluster that trusts it admits only those who hold its key.
set -eu
folder=${1:?Usage: make-certificate.sh NEW_FOLDER}

umask 077
mkdir "$folder"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj /CN=dcopula \
    -keyout "$folder/tls.key" -out "$folder/tls.crt"
