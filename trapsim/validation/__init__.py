# SPDX-License-Identifier: BSD-3-Clause
"""Micro-benchmarks whose true values are documented, or can be measured on a host."""
