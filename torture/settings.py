"""What every process is given, beside its project."""

# Environment variables.
SETTINGS = {"RBS_BACKUP_KEEP": "3"}
# Dataclasses of limits, each of which takes the place of its class's defaults.
LIMITS: tuple[object, ...] = ()
