"""One module for each feature. Each holds its records, then its calls, and last its checks."""
