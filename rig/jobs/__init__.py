"""Work on a recording: settings and a progress callback in, a typed result out."""
