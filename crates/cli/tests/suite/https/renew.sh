#!/bin/sh
# Makes the certificates of the HTTPS tests. The key is public, and guards nothing.
set -eu
fixtures=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

touch issued
cat >ca.conf <<'END'
[ca]
default_ca = test
[test]
database = issued
new_certs_dir = .
rand_serial = yes
unique_subject = no
copy_extensions = copy
default_md = sha256
default_startdate = 20000101000000Z
default_enddate = 21000101000000Z
policy = names
[names]
commonName = supplied
END

# A name, its key, its address, whether it is an authority, and then who signs it.
certify() {
  openssl req -new -key "$2" -subj "/CN=$1" -out request \
    -addext "subjectAltName=$3" -addext "basicConstraints=CA:$4"
  file=$1.pem
  shift 4
  openssl ca -batch -notext -config ca.conf -in request -out "$file" "$@"
}

for key in ca other-ca server; do
  openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out $key.key
done
certify ca ca.key DNS:ca.invalid TRUE -selfsign -keyfile ca.key
certify other-ca other-ca.key DNS:ca.invalid TRUE -selfsign -keyfile other-ca.key
certify server server.key IP:127.0.0.1 FALSE -cert ca.pem -keyfile ca.key
certify other-name server.key DNS:clickhouse.invalid FALSE -cert ca.pem -keyfile ca.key
certify self-signed server.key IP:127.0.0.1 TRUE -selfsign -keyfile server.key
cp ca.pem other-ca.pem server.pem other-name.pem self-signed.pem server.key "$fixtures"
