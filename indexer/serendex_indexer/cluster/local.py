"""A real OpenSearch node on loopback, from conda-forge, for the demo, the tests and the benchmarks."""

import asyncio
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from serendex_indexer.cluster.connection import connect
from serendex_models.cache import cache_folder, is_root
from serendex_models.errors import ClusterError
from serendex_models.extras import require
from serendex_models.progress import log

VERSION = "3.5.0"
_JAVA = "openjdk 21.*"  # OpenSearch 2.19 does not start on the newest JDK, which the solver would pick.
_OWN_CLUSTER = "use your own cluster with --url or SERENDEX_URL"
_START_SECONDS = 240  # A node starts in about 15 s on an idle machine.
_STOP_SECONDS = 30
_PORTS = iter(random.sample(range(20_000, 32_000), 2_000))

# Stops the node when its standard input closes, which happens however this process ends, even by kill -9.
_WATCHDOG = 'exec 3<&0; (read -r _ <&3; kill 0) & exec "$@" </dev/null 3<&-'


class _User(NamedTuple):
    user_id: int
    group_id: int


def free_port() -> int:
    """A port below the ephemeral range, where an outgoing connection could take it while a node starts."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise ClusterError(f"no port is free on 127.0.0.1; {_OWN_CLUSTER}")


class LocalEngine:
    """One node. Its data lives in `folder`, or in a temporary one that goes when the `with` block ends.

    `settings` are opensearch.yml's. Give `discovery.seed_hosts` to join nodes into a cluster.
    """

    def __init__(
        self,
        version: str = VERSION,
        *,
        folder: Path | None = None,
        port: int | None = None,
        heap: str = "1g",
        settings: Mapping[str, Any] | None = None,
        java_options: Sequence[str] = (),
    ) -> None:
        self.version = version
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._temporary = folder is None
        self._folder = folder or Path(tempfile.mkdtemp(prefix="serendex-engine-"))
        self._settings = dict(settings or {})
        self._java_options = [f"-Xms{heap}", f"-Xmx{heap}", *java_options]
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self, *, wait: bool = True) -> None:
        if os.name != "posix":
            raise ClusterError(f"the local engine needs Linux or macOS; {_OWN_CLUSTER}")
        prefix = _fetch(self.version)
        home = prefix / "libexec" / "opensearch"
        owner = _unprivileged_user() if is_root() else None
        self._prepare_folder(home, owner)
        settings = {
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "path.data": self._folder / "data",
            "path.logs": self._folder / "logs",
            # A laptop's nearly full disk would otherwise make every index read-only.
            "cluster.routing.allocation.disk.threshold_enabled": "false",
            # On a small heap, garbage from installing pipelines would count as memory in use, and bring 429s.
            "indices.breaker.total.use_real_memory": "false",
            **({} if "discovery.seed_hosts" in self._settings else {"discovery.type": "single-node"}),
            **self._settings,
        }
        options = [f"-E{name}={value}" for name, value in settings.items()]
        with (self._folder / "console.log").open("wb") as console:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "sh", home / "bin" / "opensearch", *options],
                env={
                    "PATH": os.defpath,
                    "LANG": "C.UTF-8",
                    "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
                    "OPENSEARCH_JAVA_OPTS": " ".join(self._java_options),
                    "OPENSEARCH_PATH_CONF": str(self._folder / "config"),
                    "OPENSEARCH_TMPDIR": str(self._folder / "tmp"),
                },
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=console,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                user=owner.user_id if owner else None,
                group=owner.group_id if owner else None,
                extra_groups=[] if owner else None,
            )
        if wait:
            self.wait()

    def wait(self) -> None:
        """Return once the node has joined its cluster and the indices that it holds can be searched."""
        cluster = connect(self.url)
        deadline = time.monotonic() + _START_SECONDS
        while self._process and self._process.poll() is None and time.monotonic() < deadline:
            with suppress(ClusterError):
                cluster.request(
                    "GET", "/_cluster/health", params={"wait_for_status": "yellow", "timeout": "2s"}
                )
                return
            time.sleep(0.2)
        lines = (self._folder / "console.log").read_text(errors="replace").splitlines()
        causes = [line for line in lines if "StartupException" in line] or lines or ["no output"]
        raise ClusterError(
            f"the local OpenSearch {self.version} did not start ({causes[-1].strip()[:300]}); "
            f"fix that, delete {cache_folder() / f'opensearch-{self.version}'} or {self._folder} "
            f"if a file there is damaged, or {_OWN_CLUSTER}"
        )

    def stop(self, *, kill: bool = False) -> None:
        """Stop the node, with `kill` as a crash would. `start` brings it back with its data."""
        process, self._process = self._process, None
        if process is None:
            return
        with process:
            try:
                process.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_SECONDS)
            finally:
                process.kill()

    def close(self) -> None:
        self.stop(kill=self._temporary)
        if self._temporary:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _prepare_folder(self, home: Path, owner: _User | None) -> None:
        for name in ("config", "data", "logs", "tmp"):
            (self._folder / name).mkdir(parents=True, exist_ok=True)
        config = self._folder / "config"
        for name in ("opensearch.yml", "log4j2.properties"):
            shutil.copyfile(home / "config" / name, config / name)
        # The stock options write logs and heap dumps into the installation, which the node cannot write to.
        options = (home / "config" / "jvm.options").read_text().splitlines()
        kept = [line for line in options if "logs/" not in line and "HeapDump" not in line]
        (config / "jvm.options").write_text("\n".join(kept) + "\n")
        if owner:
            for entry in (self._folder, *self._folder.iterdir(), *config.iterdir()):
                os.chown(entry, owner.user_id, owner.group_id, follow_symlinks=False)


def _unprivileged_user() -> _User:
    """OpenSearch refuses to run as root."""
    import pwd  # Windows has no such module.

    entry = pwd.getpwnam("nobody")
    return _User(entry.pw_uid, entry.pw_gid)


def _fetch(version: str) -> Path:
    """The folder that holds this OpenSearch and its JDK, installed on first use."""
    import fcntl  # Windows has no such module.

    prefix = cache_folder() / f"opensearch-{version}"
    # The node wants this folder, and making it last marks the installation as complete.
    plugins = prefix / "libexec" / "opensearch" / "plugins"
    prefix.mkdir(parents=True, exist_ok=True)
    with prefix.with_name(f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not plugins.exists():
            require("local", "the local engine")
            log.info("Installing OpenSearch %s and its JDK from conda-forge into %s", version, prefix)
            try:
                asyncio.run(_install(version, prefix))
            except Exception as error:  # rattler's errors share no base class.
                cause = " ".join(str(error).split())[:200]
                raise ClusterError(
                    f"cannot install OpenSearch {version} from conda-forge ({cause}); "
                    f"check the network, or {_OWN_CLUSTER}"
                ) from error
            plugins.with_name("logs").mkdir(exist_ok=True)
            plugins.mkdir()
    return prefix


async def _install(version: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"], [f"opensearch =={version}", _JAVA], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=os.isatty(2))
