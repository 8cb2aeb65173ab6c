import re

import pytest
from playwright.sync_api import expect

from tests.fakes import chat_chunks

pytestmark = pytest.mark.browser


def press(widget, name):
    widget.get_by_role("button", name=name, exact=True).click()


def say(chat, text):
    chat.get_by_label("Message").fill(text)
    chat.get_by_label("Message").press("Enter")


def test_three_turns_with_a_clarification_then_a_filter_undo_and_reopening(lab):
    chat = lab.run_notebook("08_conversation.ipynb")
    chat.get_by_label("Threshold").fill("1")
    expect(chat).to_contain_text("confidence of 1.00")
    press(chat, "List the names of the camping products.")
    say_after(chat, 1, "Which of those cost less than 100?")
    filters = chat.get_by_role("group", name="Filters")
    expect(filters.locator("ins")).to_have_text("product.price < 100")
    clarification = chat.get_by_role("group", name="Clarification")
    expect(clarification).to_be_visible()
    lab.screenshot(chat, "chat")
    press(chat.get_by_role("group", name="Turn 1"), "Trace")
    expect(chat.get_by_role("group", name="Reply", exact=True).first).to_contain_text("camping")
    chat.get_by_text("Settings").click()
    lab.screenshot(chat, "chat-trace")
    press(chat, "Hide the trace")
    clarification.get_by_role("button").nth(1).click()
    expect(chat.get_by_role("group", name="Turn 2")).to_contain_text("You chose")
    press(chat, "Undo")
    clarification.get_by_label("Your answer").fill("1")
    clarification.get_by_label("Your answer").press("Enter")
    expect(clarification).to_have_count(0)
    say_after(chat, 2, "Show their prices too.")
    expect(chat.get_by_role("group", name="Turn 3")).to_contain_text("recorded reply")

    press(filters, "Remove product.price < 100")
    expect(chat.get_by_role("group", name="Turn 4")).to_contain_text("Trail Tent")
    expect(filters.locator("del")).to_have_text("product.price < 100")
    press(chat, "Save")
    expect(chat).to_contain_text("Saved")
    press(chat, "New conversation")
    expect(chat.get_by_role("group", name="Turn 1")).to_have_count(0)
    press(chat, "Reopen")
    expect(chat.get_by_role("group", name="Turn 4")).to_contain_text("Trail Tent")
    lab.page.set_viewport_size({"width": 760, "height": 1700})
    lab.screenshot(chat, "chat-narrow")


def say_after(chat, turn, text):
    expect(chat.get_by_role("group", name=f"Turn {turn}")).to_be_visible()
    expect(chat.get_by_role("button", name="Send")).to_have_attribute("aria-disabled", "false")
    say(chat, text)


def test_a_finding_is_mended_by_its_button(open_lab, server):
    wrong = "SELECT sum(amount) FROM sale WHERE region_id = 'North'"
    server.respond = lambda body: (200, chat_chunks(wrong, logprob=-0.01))
    code = f"import workbench as wb\nwb.Chat(model=wb.load_model('openai:any', url={server.url!r}), threshold=0)"
    chat = open_lab.run_code("mend.ipynb", code)
    turn = chat.get_by_role("group", name="Turn 1")
    say(chat, "What is the total amount of the sales in the North?")
    press(chat, "Send it")
    expect(turn).to_contain_text("No row has")
    open_lab.screenshot(chat, "chat-finding")
    press(turn, "Mend it")
    expect(turn).to_contain_text("JOIN region")
    expect(turn).not_to_contain_text("No row has")
    open_lab.screenshot(chat, "chat-mended")


def test_an_upload_is_settled_shown_before_it_is_sent_and_outlives_its_server(open_lab, server):
    server.respond = lambda body: (200, chat_chunks("SELECT count(*), max(day) FROM orders", logprob=-0.01))
    code = f"import os, workbench as wb\nos.environ['OPENAI_BASE_URL'] = {server.url!r}\nwb.Chat(model='openai:any')"
    chat = open_lab.run_code("upload.ipynb", code)
    upload = chat.get_by_label("Upload a file")
    upload.set_input_files({"name": "notes.db", "mimeType": "text/plain", "buffer": b"not a database, " * 20})
    expect(chat.get_by_role("alert")).to_contain_text("cannot be read as a SQLite database")
    rows = b"day;amount\r\n" + b"01/02/2024;1,50\r\n" * 150_000  # more than one part
    upload.set_input_files({"name": "orders.csv", "mimeType": "text/csv", "buffer": rows})
    expect(chat.get_by_role("alert")).to_contain_text("two ways")
    press(chat, "it is 2024-02-01")
    chat.get_by_text("Schema of orders").first.click()
    expect(chat.get_by_role("group", name="Schema")).to_contain_text("dates")

    say(chat, " ")
    expect(chat.get_by_role("alert")).to_contain_text("empty")
    say(chat, "How many <b>orders</b>?")
    expect(chat.get_by_role("group", name="Before it is sent")).to_contain_text("# orders (day, amount)")
    open_lab.screenshot(chat, "chat-consent")
    press(chat, "Do not send")
    expect(chat.get_by_label("Message")).to_have_value("How many <b>orders</b>?")
    press(chat, "Send")
    expect(chat.get_by_role("group", name="Before it is sent")).to_be_visible()
    assert not server.bodies
    press(chat, "Send it")
    expect(chat.get_by_role("group", name="Turn 1")).to_contain_text(
        re.compile(r"<b>orders</b>.*150000\s*2024-02-01", re.S)
    )
    expect(chat.get_by_label("Message")).to_have_value("")

    server.shutdown()
    server.server_close()
    say_after(chat, 1, "And now?")
    expect(chat.get_by_role("alert")).to_contain_text("Is the server running?")
    expect(chat.get_by_label("Message")).to_have_value("And now?")
