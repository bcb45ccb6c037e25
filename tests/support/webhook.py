"""An admission webhook on loopback, for the ConfigMaps of one test's namespace."""

import base64
import datetime
import ipaddress
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hearth.local.admin import Refused

KIND = "ValidatingWebhookConfiguration"


class Webhook:
    """Holds its port from the start, but refuses connections until `listen`."""

    def __init__(self, cluster, directory):
        self._cluster, self._listening = cluster, False
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Admit, bind_and_activate=False)
        self._server.server_bind()
        self.admitted = self._server.admitted = []
        self._certificate, key = _self_signed()
        (directory / "webhook.pem").write_bytes(self._certificate + key)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(directory / "webhook.pem")

    def __enter__(self):
        namespace = self._cluster.namespace
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}
        webhook = {
            "name": "admit.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [rule | {"operations": ["CREATE"]}],
            "clientConfig": {
                "url": f"https://127.0.0.1:{self._server.server_port}/",
                "caBundle": base64.b64encode(self._certificate).decode(),
            },
        }
        head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": KIND}
        self._cluster.apply(head | {"metadata": {"name": namespace}, "webhooks": [webhook]})
        self._cluster.eventually(self._in_force)
        return self

    def __exit__(self, *_):
        self._cluster.delete(KIND, self._cluster.namespace)
        if self._listening:
            self._server.shutdown()
        self._server.server_close()

    def listen(self):
        self._server.server_activate()
        self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self._listening = True

    def _in_force(self):
        probe = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "probe-"}}
        try:
            self._cluster.create(probe)
        except Refused:
            return True
        return False


class _Admit(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        self.server.admitted.append(request["name"])
        body = json.dumps(review | {"response": {"uid": request["uid"], "allowed": True}}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _self_signed():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=webhook"), datetime.timedelta(days=1)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(pem), private
