"""What a conceptual model implements."""

from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class ConceptualModel(Protocol):
    """A model with a few physical parameters, which runs through the record with its stores."""

    def simulate(self, parameters: Any, forcing: Any) -> Any: ...
