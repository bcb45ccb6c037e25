"""The certificates, keys and token of one control plane."""

import base64
import datetime
import ipaddress
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from hearth.local.files import write_private

LIFETIME = datetime.timedelta(days=3650)


@dataclass(frozen=True)
class Credentials:
    directory: Path

    def ensure(self) -> None:
        # Written last, so an interrupted attempt is made again from the start.
        tokens = self.directory / "tokens.csv"
        if tokens.exists():
            return
        # etcd has an authority of its own: nothing that the API server trusts opens it.
        for service in ("apiserver", "etcd"):
            self._issue(service)
        write_private(self.directory / "accounts.key", _encode(_new_key()))
        write_private(tokens, f"{secrets.token_urlsafe(32)},admin,admin,system:masters\n")

    def authority(self, service: str) -> Path:
        return self.directory / f"{service}-ca.crt"

    def certificate(self, service: str) -> Path:
        return self.directory / f"{service}.crt"

    def key(self, service: str) -> Path:
        return self.directory / f"{service}.key"

    @property
    def token(self) -> str:
        return (self.directory / "tokens.csv").read_text().split(",")[0]

    def kubeconfig(self, server: str, token: str, namespace: str = "default") -> dict[str, Any]:
        name = "hearth-local"
        authority = base64.b64encode(self.authority("apiserver").read_bytes()).decode()
        cluster = {"server": server, "certificate-authority-data": authority}
        context = {"cluster": name, "user": name, "namespace": namespace}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": context}],
        }

    def _issue(self, service: str) -> None:
        """Make an authority and one loopback certificate. The authority's key is not kept."""
        signer, key = _new_key(), _new_key()
        issuer = f"hearth-local-{service}-ca"
        signing_only = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=True,
            crl_sign=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        authority = (
            _draft(issuer, key=signer, issuer=issuer, signer=signer)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(signing_only, critical=True)
        )
        hosts = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        leaf = (
            _draft(service, key=key, issuer=issuer, signer=signer)
            .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
            .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
        )
        for path, draft in (self.authority(service), authority), (self.certificate(service), leaf):
            signed = draft.sign(signer, hashes.SHA256())
            write_private(path, signed.public_bytes(serialization.Encoding.PEM))
        write_private(self.key(service), _encode(key))


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _encode(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )


def _draft(
    subject: str,
    *,
    key: ec.EllipticCurvePrivateKey,
    issuer: str,
    signer: ec.EllipticCurvePrivateKey,
) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, issuer)]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + LIFETIME)
        # Python 3.13 verifies strictly, and refuses certificates without key identifiers.
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
        )
    )
