"""Send two sentences, then compare the built-in systems and draw them: python examples/sweep.py"""

import semcom

lines = ["The ferry will leave tomorrow.", "We must protect our rivers and our forests."]
systems = [semcom.load_system("lm-map"), semcom.load_system("ti-gsc")]

for answer in semcom.simulate(systems[0], lines, semcom.Rayleigh(), snr_db=6):
    print(f"{answer.confidence:.2f}  {answer.text}")

results = semcom.evaluate(systems, lines * 50, [semcom.Rayleigh()], [0, 6, 12, 18])
semcom.write_results(results, "sweep.json")
semcom.plot(results, "sweep.png")
