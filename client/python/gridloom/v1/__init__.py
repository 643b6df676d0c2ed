"""The wire API, which the build generates from proto/."""
