"""Stories, timelines and diagrams of why a run went wrong."""
