"""The requests and results of the views. Times are seconds since the epoch, and `now` is the reader's clock."""
