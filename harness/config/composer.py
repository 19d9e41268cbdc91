"""Hydra's part: compose the YAML files for one choice from each group."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins
from hydra.core.singleton import Singleton
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from harness.errors import InputError, unknown
from harness.plugin.registry import Registry

_PACKAGE = Path(__file__).parent.parent
# Inside the package once installed, and beside it in a checkout.
CONF = next(path for path in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if path.is_dir())


class Composer:
    """Each plugin is an option of its group, holding only its name. So whatever else a composed
    config holds was set by somebody, and the defaults stay on the dataclasses."""

    def __init__(self, registry: Registry, folders: Sequence[str], primary: str) -> None:
        self._registry, self._primary = registry, primary
        self._folders = [*(Path(folder).expanduser().resolve() for folder in folders), CONF]
        for folder in self._folders:
            if not folder.is_dir():
                raise InputError(f"--config-dir {folder} is no folder.")
        self.options = {kind: set(plugins) for kind, plugins in registry.plugins.items()}
        self._from_yaml: set[tuple[str, str]] = set()
        self._loose: dict[tuple[str, str], Path] = {}  # the files that are handed to Hydra as read
        for folder in reversed(self._folders):
            for file in folder.glob("*/*.yaml"):
                option = (file.parent.name, file.stem)
                if file.parent == CONF / "tables":  # layouts for the report, and no group
                    continue
                self.options.setdefault(file.parent.name, set()).add(file.stem)
                self._from_yaml.add(option)
                if file.parent.name == "experiment" and folder != CONF:
                    self._loose[option] = file
        self._composed: dict[tuple[Any, ...], tuple[dict[str, Any], dict[str, Any]]] = {}

    def option(self, group: str, value: Any) -> str | None:
        """Check a choice from a group. It may be the path of a YAML file."""
        if value is None and group not in ("data", *self._registry.plugins):
            return None
        name, file = str(value), Path(str(value)).expanduser()
        if file.suffix in (".yaml", ".yml") and file.is_file():
            self._loose[group, file.stem] = file
            self._from_yaml.add((group, file.stem))
            return file.stem
        if name in self.options[group]:
            return name
        if group == "data" and file.suffix and file.suffix not in (".yaml", ".yml"):
            raise InputError(f"data={name} looks like a file: did you mean data.path={name}?")
        raise unknown(group, name, sorted(self.options[group]))

    def compose(self, choices: Mapping[str, str | None]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The settings by dotted key, and Hydra's own: `choices`, and the sweeper's `params`."""
        # Plugins differ only in their name, so one composition serves them all.
        bare = {
            group: name
            for group, name in choices.items()
            if group in self._registry.plugins and (group, name) not in self._from_yaml
        }
        asked = {**choices, **dict.fromkeys(bare, _ANY_PLUGIN)}
        key = tuple(sorted(asked.items()))
        if key not in self._composed:
            self._composed[key] = self._load(asked)
        values, hydra = self._composed[key]
        names = {f"{group}.name": name for group, name in bare.items()}
        return values | names, {**hydra, "choices": hydra["choices"] | bare}

    def _load(self, choices: Mapping[str, str | None]) -> tuple[dict[str, Any], dict[str, Any]]:
        search_path = ConfigSearchPathImpl()
        search_path.append("hydra", "pkg://hydra.conf")
        for folder in self._folders:
            search_path.append("main", f"file://{folder}")
        search_path.append("schema", "structured://")
        aliases = {
            group: _AS_READ + name for group, name in self._loose if choices.get(group) == name
        }
        overrides = [
            f"{'' if group in _GROUPS else '+'}{group}={name or 'null'}"
            for group, name in {**choices, **aliases}.items()
        ]
        try:
            with self._store(choices):
                loader = ConfigLoaderImpl(search_path)
                config = loader.load_configuration(self._primary, overrides, RunMode.RUN, False)
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            reason = " ".join(str(error).split("Config search path")[0].split())
            raise InputError(f"Cannot compose the YAML files: {reason}") from error
        tree: Any = OmegaConf.to_container(config)
        hydra = tree.pop("hydra")
        own = {
            "choices": hydra["runtime"]["choices"] | {group: choices[group] for group in aliases},
            "params": hydra["sweeper"].get("params") or {},
        }
        return flatten(tree), own

    def _with_choices_as_sweep(self, experiment: Any) -> Any:
        """Take `optimizer: adam`, or a list of names, as it would be taken on the command line."""
        tree = OmegaConf.to_container(experiment)
        if not isinstance(tree, dict):
            raise InputError("An experiment file holds settings as `name: value`, and no list.")
        for group in _GROUPS:
            if isinstance(tree.get(group), str | list):
                names = tree.pop(group)
                sweep = names if isinstance(names, str) else ",".join(map(str, names))
                sweeper = tree.setdefault("hydra", {}).setdefault("sweeper", {})
                sweeper.setdefault("params", {}).setdefault(group, sweep)
        return OmegaConf.create(tree)

    @contextmanager
    def _store(self, choices: Mapping[str, str | None]) -> Iterator[None]:
        """Lend Hydra's global store the plugins, and leave it as it was."""
        Plugins.instance()
        store, base = ConfigStore.instance(), Singleton._instances.pop(version.VersionBase, None)
        before, store.repo = store.repo, {"hydra": store.repo["hydra"], **_only_files(store.repo)}
        try:
            version.setbase("1.3")
            for group, plugins in self._registry.plugins.items():
                for name in (*plugins, _ANY_PLUGIN):
                    if (group, name) not in self._from_yaml:
                        store.store(name, {"name": name}, group)
            for (group, name), file in self._loose.items():
                if choices.get(group) != name:
                    continue
                node: Any = OmegaConf.load(file)
                if group == "experiment":
                    store.store(
                        _AS_READ + name, self._with_choices_as_sweep(node), group, "_global_"
                    )
                else:
                    is_global = "@package _global_" in file.read_text(encoding="utf-8")
                    store.store(_AS_READ + name, node, group, "_global_" if is_global else None)
            yield
        finally:
            store.repo = before
            Singleton._instances.pop(version.VersionBase)
            if base:
                Singleton._instances[version.VersionBase] = base


_GROUPS = ("data", "model", "optimizer", "loss", "experiment")  # those in config.yaml's defaults
_ANY_PLUGIN = "_plugin_"
_AS_READ = "_as_read_"  # before a loose file's name, so that no file in a folder stands in for it


def _only_files(repo: dict[str, Any]) -> dict[str, Any]:
    return {name: node for name, node in repo.items() if name.startswith("_")}


def flatten(tree: Mapping[str, Any]) -> dict[str, Any]:
    """Two levels deep: below `section.field`, a mapping is a value."""
    flat: dict[str, Any] = {}
    for section, node in tree.items():
        if isinstance(node, dict):
            flat |= {f"{section}.{name}": value for name, value in node.items()}
        else:
            flat[section] = node
    return flat
