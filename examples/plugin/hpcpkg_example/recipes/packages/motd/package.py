from hpcpkg.api import Source
from hpcpkg.package import Package, version

_SHA256 = "0e90e1aa36481e399939d32680dab2005c299f2bb9c3ba6b151ac0cc821fec7a"


class Motd(Package):
    """A message of the day, from the plugin's own kind of source."""

    version("1.0", sources=[Source("text", "Welcome\n", _SHA256, filename="motd", expand=False)])

    def install(self, ctx):
        ctx.copy("motd", "share/motd")
