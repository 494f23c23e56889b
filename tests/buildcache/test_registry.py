"""Push and pull with a real registry on loopback."""

import base64
import json
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from hpcpkg.base.errors import HpcpkgError
from hpcpkg.buildcache import keys
from hpcpkg.buildcache.backends import open_backend
from hpcpkg.buildcache.errors import CacheFailed
from hpcpkg.buildcache.opening import list_binaries, open_cache
from hpcpkg.config.values import Mirror
from support import require
from support.processes import output_of
from support.servers import reply, serving
from support.store import prefix_of, store_files

PASSWORD = "open$esame"
HTPASSWD = "$2b$04$OpHDZYs20N7KG./c/oSGD.tMqhQvKJt7QWr66wEWR.AxA1AgHmeYu"  # its bcrypt hash
LOGIN = {"HPCPKG_OCI_USERNAME": "ci", "HPCPKG_OCI_PASSWORD": PASSWORD}


@contextmanager
def running_registry(folder, http=None, deletes=False, **settings):
    """Yield the host and port of a new registry."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    host = "{}:{}".format(*address)
    storage = {"filesystem": {"rootdirectory": str(folder / "blobs")}}
    storage["delete"] = {"enabled": deletes}
    config = {"version": 0.1, "storage": storage, "http": {"addr": host, **(http or {})}}
    (folder / "registry.yaml").write_text(json.dumps({**config, **settings}))
    command = [require("docker-registry"), "serve", folder / "registry.yaml"]
    with open(folder / "registry.log", "w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        while not is_listening(address):
            assert process.poll() is None, (folder / "registry.log").read_text()
            time.sleep(0.05)
        yield host
    finally:
        process.kill()
        process.wait()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


@pytest.mark.slow
def test_two_pushers_at_once_and_a_pull(pusher, puller, tmp_path):
    other = keys.create_key(puller.workspace())
    puller.configure("mirrors", "mirrors: {}")
    with running_registry(tmp_path) as host:
        url = f"oci+http://{host}/team/stack"
        puller.run("mirror", "add", "registry", url)
        assert list_binaries(puller.workspace()) == []
        command = ("buildcache", "push", "--force", url, "app")
        first = pusher.site.start(*command, "fixed")
        second = pusher.site.start(*command, "handled", "--key", other.path)
        for process in (first, second):
            said = process.communicate()[0]
            assert process.returncode == 0 and "cannot be written" not in said, said
        usable = [each.package for each in list_binaries(puller.workspace()) if not each.refusal]
        assert usable == ["app", "app", "fixed", "greet", "greet", "handled"]
        cache = open_cache(puller.workspace(), Mirror("registry", url))
        assert [len(cache.summary(key).ids) for key in cache.trusted.values()] == [3, 3]
        again = pusher.site.run("buildcache", "push", url, "app")
        assert "0 added, 2 there already" in again.stderr

        (handled,) = (e for e in list_binaries(puller.workspace()) if e.package == "handled")
        (blob,) = tmp_path.glob(f"blobs/**/blobs/sha256/*/{handled.signed.entry.archive}/data")
        blob.write_bytes(blob.read_bytes()[:-1])
        assert "truncated" in puller.run("install", "handled", status=1).stderr
        assert store_files(puller) == []

        puller.run("install", "--cache-only", "app")
    # GitLab's registry refuses any other.
    blobs = (path.read_bytes() for path in tmp_path.glob("blobs/**/blobs/sha256/*/*/data"))
    manifests = [json.loads(blob) for blob in blobs if blob.startswith(b'{"schemaVersion"')]
    kinds = {manifest["config"]["mediaType"] for manifest in manifests}
    assert kinds == {"application/vnd.oci.image.config.v1+json"}
    assert output_of(prefix_of(puller, "app") / "bin/app") == "hello"


@pytest.mark.slow
def test_a_registry_with_tls_and_a_password(pusher, puller, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=registry"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([require("openssl"), *request.split(), *names], check=True, capture_output=True)
    (tmp_path / "htpasswd").write_text(f"ci:{HTPASSWD}\n")
    auth = {"htpasswd": {"realm": "test", "path": str(tmp_path / "htpasswd")}}
    tls = {"tls": {"certificate": str(certificate), "key": str(key)}}
    authority = {"REQUESTS_CA_BUNDLE": str(certificate)}

    with running_registry(tmp_path, tls, auth=auth) as host:
        push = ("buildcache", "push", f"oci://{host}/stack", "greet")
        said = pusher.site.run(*push, env=authority, status=1).stderr
        assert "wants a log-in" in said
        assert "HPCPKG_OCI_PASSWORD" in said
        wrong = ("buildcache", "push", f"oci://ci:wrong-word@{host}/stack", "greet")
        said = pusher.site.run(*wrong, env=authority, status=1).stderr
        assert "refuses these credentials" in said
        assert "wrong-word" not in said
        pusher.site.run(*push, env={**authority, **LOGIN})

        puller.configure("mirrors", f"mirrors: {{our-hub: 'oci://{host}/stack'}}")
        login = {f"{name}_OUR_HUB": value for name, value in LOGIN.items()}
        puller.run("install", "--cache-only", "greet", env={**authority, **login})
    written = (path for path in puller.root.rglob("*") if path.is_file())
    assert not any(PASSWORD.encode() in path.read_bytes() for path in written)


def test_tokens_and_pages_with_a_stand_in_for_a_public_registry():
    names = [f"zlib-{'a' * 32}-{digit * 16}" for digit in "01"]

    def tags(handler):
        if handler.headers["Authorization"] != "Bearer granted":
            challenge = f'Bearer realm="{server.url}/token",service="hub",scope="repository:r:pull"'
            handler.reply(401, headers={"WWW-Authenticate": challenge})
        elif "last=" in handler.path:
            handler.reply(200, json.dumps({"tags": [names[1], "latest"]}).encode())
        else:
            more = {"Link": '</v2/r/tags/list?last=x>; rel="next"'}
            handler.reply(200, json.dumps({"tags": names[:1]}).encode(), more)

    with serving() as server:
        server.files = {"/v2/r/tags/list": tags, "/token": b'{"token": "granted"}'}
        mirror = Mirror("hub", f"oci+{server.url}/r")
        assert open_backend(mirror, LOGIN, 30).names() == names
        path, headers = server.requests[1]
        assert path == "/token?service=hub&scope=repository:r:pull"
        assert base64.b64decode(headers["Authorization"].split()[1]) == f"ci:{PASSWORD}".encode()

        server.files["/token"] = reply(401)
        with pytest.raises(CacheFailed, match="refuses these credentials"):
            open_backend(mirror, LOGIN, 30).names()


def test_a_registrys_refusal_is_shown_with_its_detail():
    errors = {"errors": [{"message": "manifest invalid", "detail": "unknown media type"}]}
    with serving() as server:
        server.files = {"/v2/r/tags/list": lambda h: h.reply(400, json.dumps(errors).encode())}
        with pytest.raises(HpcpkgError, match=r"manifest invalid.*unknown media type"):
            open_backend(Mirror("hub", f"oci+{server.url}/r"), {}, 30).names()


@pytest.mark.slow
@pytest.mark.parametrize("deletes", [True, False])
def test_a_registry_is_pruned_if_it_allows_that(pusher, tmp_path, deletes):
    with running_registry(tmp_path, deletes=deletes) as host:
        url, workspace = f"oci+http://{host}/cache", pusher.site.workspace()
        pusher.site.run("buildcache", "push", url, "app", "fixed")
        result = pusher.site.run(
            "buildcache", "prune", url, "--keep", "app", status=int(not deletes)
        )
        cache = open_cache(workspace, Mirror("registry", url))
        assert ("fixed" in {each.package for each in cache.listings()}) != deletes
        assert ("does not allow deleting" in result.stderr) != deletes
        (key,) = cache.trusted.values()
        assert len(cache.summary(key).ids) == len(cache.names) == (2 if deletes else 3)
