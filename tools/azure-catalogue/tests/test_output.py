import tempfile
import unittest
from pathlib import Path

from azure_catalogue import output
from azure_catalogue.graph import Graph


class Output(unittest.TestCase):
    def test_alike_cycles_are_merged_and_unlike_ones_kept(self):
        graph = Graph()

        def cycle(key, name):
            return graph.link(key, lambda: {"name": name, "next": cycle(key, name)})

        roots, nodes = graph.finish([cycle(1, "a"), cycle(2, "b"), cycle(3, "a")])
        self.assertEqual((roots, nodes), ([0, 1, 0], [{"name": "a", "next": 0}, {"name": "b", "next": 1}]))

    def test_writing_removes_old_files_and_leaves_nothing_stale(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            output.write(folder, output.render({"v3/old": {}, "v3/kept": {"a": 1}}, ""))
            rendered = output.render({"v3/kept": {"a": 1}}, "")
            self.assertEqual(output.stale(folder, rendered), ["files.rs", "v3/old.json.gz"])
            output.write(folder, rendered)
            self.assertEqual(output.stale(folder, rendered), [])
