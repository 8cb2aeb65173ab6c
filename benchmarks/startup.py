"""How soon a fresh Python has imported the package and shown a recorded answer, beside an empty Python.

python benchmarks/startup.py
"""

import subprocess
import sys
import time
from statistics import median

ASK = "data = wb.load_dataset('teaching'); question = data[3].question"
PROGRAMS = {
    "python alone": "pass",
    "import workbench": "import workbench as wb",
    "import, then a recorded answer": (
        f"import workbench as wb; {ASK}; assert wb.ask(question, data.database(data[3].db_id)).source == 'recorded'"
    ),
}
IN_THE_STUDIO = (
    f"import time, workbench as wb; {ASK}; studio = wb.Studio(question=question); start = time.perf_counter();"
    "studio.act('ask'); studio.background.wait();"
    "assert 'recorded reply' in studio.html; print(time.perf_counter() - start)"
)


def seconds(program: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", program], check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    for name, program in PROGRAMS.items():
        print(f"{name}: {median(seconds(program) for _ in range(5)):.2f} s")
    print(
        f"from Ask to the studio's page: {float(subprocess.check_output([sys.executable, '-c', IN_THE_STUDIO])):.2f} s"
    )
