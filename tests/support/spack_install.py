"""A stand-in for Spack: settings and a store, in the layout that Spack 1.x writes."""

import base64
import hashlib
import json
import textwrap

from hpcpkg.model.host import target_lineage


class StandInSpack:
    def __init__(self, site):
        self.site = site
        self.top = site.folder / "stand-in"
        self.checkout = self.top / "spack"
        self.store = self.checkout / "opt/spack"
        self.index = self.store / ".spack-db/index.json"
        self.folders = {"site": self.checkout / "etc/spack", "user": self.top / "user"}
        self.folders["system"] = self.top / "system"
        self.folders["site"].mkdir(parents=True)
        self.platform = site.workspace().host.platform
        self.records = {}
        site.environ = {k: v for k, v in site.environ.items() if not k.startswith("SPACK")}
        site.environ.update(
            SPACK_ROOT=str(self.checkout),
            SPACK_USER_CONFIG_PATH=str(self.folders["user"]),
            SPACK_SYSTEM_CONFIG_PATH=str(self.folders["system"]),
            SPACK_USER_CACHE_PATH=str(self.top / "cache"),
        )

    def configure(self, section, text, scope="site"):
        path = self.folders[scope] / f"{section}.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).replace("TOP", str(self.top)))
        return path

    def install(self, name, version="1.0", on=(), external=None, target=None, **variants):
        """Add a record, and return it. ``on`` has records, or (record, types, virtuals)."""
        seed = f"{name} {len(self.records)}".encode()
        key = base64.b32encode(hashlib.sha1(seed).digest()).decode().lower()
        prefix = self.store / "linux" / f"{name}-{version}-{key}"
        edges = (each if isinstance(each, tuple) else (each, ["build", "link"], []) for each in on)
        spec = {
            "name": name,
            "version": version,
            "arch": {
                "platform": self.platform.system,
                "platform_os": self.platform.os,
                "target": target or target_lineage(self.platform.target)[-1],
            },
            "parameters": {"build_system": "generic", "cflags": [], **variants},
            "dependencies": [
                {
                    "name": other["spec"]["name"],
                    "hash": other["spec"]["hash"],
                    "parameters": {"deptypes": types, "virtuals": virtuals},
                }
                for other, types, virtuals in edges
            ],
            **({"external": external} if external else {}),
            "hash": key,
        }
        if not external:
            (prefix / ".spack").mkdir(parents=True)
            (prefix / ".spack/spec.json").write_text(json.dumps({"spec": {"nodes": [spec]}}))
        path = external["path"] if external else str(prefix)
        self.records[key] = {"spec": spec, "path": path, "installed": True}
        return self.records[key]

    def write_index(self):
        self.index.parent.mkdir(parents=True, exist_ok=True)
        self.index.write_text(json.dumps({"database": {"version": "8", "installs": self.records}}))

    def snapshot(self):
        """Every file and folder, with the times and size that a write would change."""
        stats = {path: path.lstat() for path in self.top.rglob("*")}
        return {path: (s.st_mtime_ns, s.st_ctime_ns, s.st_size) for path, s in stats.items()}
