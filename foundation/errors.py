"""Errors meant for the operator: each says which file or device, what was found and what to try."""


class StereorigError(Exception):
    """Base of every error whose text can be shown as it is."""


class InputError(StereorigError):
    """A file, a setting or an argument cannot be used."""


class DeviceError(InputError):
    """A sensor is missing, busy or does not do as it was told."""


class DamagedItem(InputError):
    """One image or scan fails its checksum. The rest of its recording can be read."""


class Refusal(StereorigError):
    """The input was understood and the answer is no."""


class Cancelled(StereorigError):
    """Raised by a progress callback to stop its job."""
