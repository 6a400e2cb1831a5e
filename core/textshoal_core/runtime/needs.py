"""What a JVM must know before it starts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Needs:
    """`locations` are what it must reach. With `arithmetic`, the JVM itself does the maths.

    `modules` are slow to import, which is done while the JVM starts.
    """

    locations: tuple[str, ...] = ()
    spark_nlp: bool = False
    arithmetic: bool = False
    modules: tuple[str, ...] = ()

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(
            self.locations + other.locations,
            self.spark_nlp or other.spark_nlp,
            self.arithmetic or other.arithmetic,
            self.modules + other.modules,
        )

    @property
    def s3(self) -> bool:
        return any(location.startswith(("s3:", "s3a:")) for location in self.locations)
