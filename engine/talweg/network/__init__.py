"""The graph as frozen values, the kinds of node, and the check that lists a graph's problems."""

from talweg.network.checks import check
from talweg.network.graph import Graph
from talweg.network.heads import DataShape
from talweg.network.node import Node, Wire
from talweg.network.plan import Plan
from talweg.network.shapes import Problem, Report

__all__ = ["DataShape", "Graph", "Node", "Plan", "Problem", "Report", "Wire", "check"]
