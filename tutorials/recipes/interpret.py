"""One real ECG, interpreted with no training data and nothing to download."""

from .builder import WIDGET_PACKAGE, Workflow


def build_workflow() -> Workflow:
    workflow = Workflow(
        "6-interpret-an-ecg.ows",
        "Interpret an ECG",
        "See what the pretrained model and the guideline find in a real 12-lead ECG, where, and why. Then "
        "drop in your own file or folder. This is a research tool: it cannot rule out an acute occlusion.",
    )
    workflow.add_note(
        "1. Open Interpret ECG",
        "It starts on a real ECG that comes with the pydicom library. Drop your own file or folder on its "
        "window. With an earlier ECG of the same patient, it also locates an acute ST change.",
        (0, 0),
        line_count=7,
    )
    interpreter = workflow.add(
        f"{WIDGET_PACKAGE}.owinterpretecg.OWInterpretECG", "Interpret ECG", (0.5, 1.7), use_example=True
    )
    workflow.add_note(
        "2. Every number", "A row for each record, with its probabilities, findings and measures.", (3.1, 0.9)
    )
    table = workflow.add("Orange.widgets.data.owtable.OWTable", "Data Table", (2.4, 1))
    workflow.link(interpreter, "Data", table, "Data")
    workflow.add_note(
        "3. For a folder", "How many records the model assigns to an infarction of each wall.", (3.1, 2.3)
    )
    viewer = workflow.add(f"{WIDGET_PACKAGE}.owzoneviewer.OWZoneViewer", "Walls", (2.4, 2.4))
    workflow.link(interpreter, "Data", viewer, "Data")
    workflow.add_note(
        "A research tool",
        "It is not a medical device, and cannot rule out an acute coronary occlusion.",
        (0, 3),
        line_count=4,
    )
    return workflow
