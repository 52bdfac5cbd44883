"""The classifiers, each a fit and a predict."""
