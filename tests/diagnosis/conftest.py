import pytest


@pytest.fixture
def club(make_database):
    return make_database(
        """
        CREATE TABLE team (id INTEGER PRIMARY KEY, title TEXT, city TEXT);
        CREATE TABLE player (id INTEGER PRIMARY KEY, name TEXT, surname TEXT, team_id INT REFERENCES team, age INT,
            role TEXT, "shirt size" TEXT);
        CREATE TABLE game (id INTEGER PRIMARY KEY, team_id INT REFERENCES team, starts TEXT, kind TEXT, fans INT);
        CREATE TABLE played (player_id INT REFERENCES player, game_id INT REFERENCES game);
        INSERT INTO team VALUES (1, 'Owls', 'Oslo'), (2, 'Bats', 'Oslo'), (3, 'Elks', 'Bergen');
        INSERT INTO player VALUES (1, 'Ana', 'Li', 1, 21, 'Captain', 'S'), (2, 'Bo', 'Ng', 1, 30, 'Keeper', 'M'),
            (3, 'Cy', 'Oz', 2, NULL, 'Keeper', 'M'), (4, 'Ana', 'Pi', 3, 35, 'Keeper', 'L'),
            (5, 'Di', 'Qu', NULL, 24, 'Coach', 'S'), (6, 'Ed', 'Ry', 2, 26, 'Captain', 'L');
        INSERT INTO game VALUES (1, 1, '2020-03-01 18:00:00', 'cup', 40), (2, 1, '2020-03-31 18:00:00', 'league', 75),
            (3, 2, '2021-05-02 12:00:00', 'cup', 10), (4, 3, '2021-06-09 12:00:00', 'league', 55);
        INSERT INTO played VALUES (1, 1), (2, 2), (3, 3), (4, 4), (6, 3);
        """,
        "club.sqlite",
    )
