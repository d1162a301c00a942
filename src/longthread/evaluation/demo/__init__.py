"""`longthread demo`: a scripted agent works on real files, through the real daemon, against a simulated model."""
