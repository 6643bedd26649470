"""One reader for each way in which a data set lies on disk. Each gives a `Dataset`."""
