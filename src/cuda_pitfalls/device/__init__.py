"""The one device that all host code talks to, its log, and replays of that."""
