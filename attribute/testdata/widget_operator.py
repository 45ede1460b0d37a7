"""A kopf operator that notes each change of a widget in its status."""
import kopf


@kopf.on.startup()
def configure(settings, **_):
    settings.watching.server_timeout = 50


@kopf.on.update("example.com", "v1", "widgets")
def changed(meta, **_):
    return {"round": meta.get("labels", {}).get("round")}
