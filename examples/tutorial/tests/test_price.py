import unittest

from price import show


class Price(unittest.TestCase):
    def test_show(self):
        self.assertEqual(show(1205), "$12.05")
