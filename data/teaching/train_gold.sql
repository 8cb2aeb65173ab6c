SELECT count(*) FROM book	town_library
SELECT name FROM author WHERE country = 'Chile'	town_library
SELECT title FROM book WHERE pages > 400	town_library
SELECT avg(age) FROM member WHERE city = 'Ashford'	town_library
SELECT title, year FROM book WHERE genre = 'mystery' ORDER BY year DESC	town_library
SELECT city, count(*) FROM member GROUP BY city	town_library
SELECT T1.title FROM book AS T1 JOIN author AS T2 ON T1.author_id = T2.author_id WHERE T2.name = 'Liv Haugen'	town_library
SELECT genre, count(*) FROM book GROUP BY genre HAVING count(*) >= 3	town_library
SELECT title FROM book WHERE book_id NOT IN (SELECT book_id FROM loan)	town_library
SELECT name FROM member WHERE age > (SELECT avg(age) FROM member)	town_library
SELECT T1.name FROM member AS T1 JOIN loan AS T2 ON T1.member_id = T2.member_id JOIN book AS T3 ON T2.book_id = T3.book_id WHERE T3.title = 'Winter Harbour'	town_library
SELECT genre FROM book GROUP BY genre ORDER BY count(*) DESC LIMIT 1	town_library
SELECT T1.name, T1.country FROM author AS T1 JOIN book AS T2 ON T1.author_id = T2.author_id GROUP BY T1.author_id ORDER BY count(*) DESC LIMIT 1	town_library
SELECT T1.name FROM author AS T1 JOIN book AS T2 ON T1.author_id = T2.author_id WHERE T2.genre = 'poetry' INTERSECT SELECT T1.name FROM author AS T1 JOIN book AS T2 ON T1.author_id = T2.author_id WHERE T2.genre = 'history'	town_library
SELECT avg(age) FROM member WHERE member_id NOT IN (SELECT member_id FROM loan)	town_library
SELECT T1.name, sum(T2.fine) FROM member AS T1 JOIN loan AS T2 ON T1.member_id = T2.member_id GROUP BY T1.member_id ORDER BY sum(T2.fine) DESC LIMIT 2	town_library
SELECT count(*) FROM animal WHERE species = 'dog'	vet_clinic
SELECT DISTINCT species FROM animal	vet_clinic
SELECT name FROM vet ORDER BY name	vet_clinic
SELECT sum(cost) FROM visit WHERE reason = 'injury'	vet_clinic
SELECT name, weight FROM animal ORDER BY weight DESC LIMIT 1	vet_clinic
SELECT species, min(age), max(age) FROM animal GROUP BY species	vet_clinic
SELECT name FROM animal WHERE species = 'cat' AND age > 5	vet_clinic
SELECT T1.name, count(*) FROM vet AS T1 JOIN visit AS T2 ON T1.vet_id = T2.vet_id GROUP BY T1.vet_id	vet_clinic
SELECT name FROM vet WHERE vet_id NOT IN (SELECT vet_id FROM visit)	vet_clinic
SELECT T1.name FROM animal AS T1 JOIN visit AS T2 ON T1.animal_id = T2.animal_id ORDER BY T2.cost DESC LIMIT 1	vet_clinic
SELECT T1.name FROM owner AS T1 JOIN animal AS T2 ON T1.owner_id = T2.owner_id WHERE T2.species = 'dog' GROUP BY T1.owner_id HAVING count(*) >= 2	vet_clinic
SELECT species FROM animal WHERE age < 3 INTERSECT SELECT species FROM animal WHERE age > 10	vet_clinic
SELECT T1.name, T1.specialty FROM vet AS T1 JOIN visit AS T2 ON T1.vet_id = T2.vet_id GROUP BY T1.vet_id ORDER BY sum(T2.cost) DESC LIMIT 1	vet_clinic
SELECT name, age FROM animal WHERE species = 'dog' AND weight > (SELECT avg(weight) FROM animal WHERE species = 'dog')	vet_clinic
SELECT T1.name FROM owner AS T1 JOIN animal AS T2 ON T1.owner_id = T2.owner_id WHERE T2.species = 'dog' UNION SELECT name FROM owner WHERE city = 'Lakeside'	vet_clinic
SELECT count(*) FROM animal WHERE animal_id NOT IN (SELECT animal_id FROM visit)	vet_clinic
SELECT max(capacity) FROM ferry	island_ferries
SELECT name FROM port WHERE island = 'Orsa'	island_ferries
SELECT count(*) FROM crossing WHERE delay_minutes > 15	island_ferries
SELECT built_year FROM ferry WHERE name = 'Puffin'	island_ferries
SELECT name, capacity FROM ferry WHERE name LIKE '%Star%'	island_ferries
SELECT day, sum(passengers) FROM crossing GROUP BY day	island_ferries
SELECT name FROM ferry WHERE fuel = 'electric' OR built_year < 2000	island_ferries
SELECT avg(T1.delay_minutes) FROM crossing AS T1 JOIN ferry AS T2 ON T1.ferry_id = T2.ferry_id WHERE T2.fuel = 'diesel'	island_ferries
SELECT island FROM port EXCEPT SELECT island FROM port WHERE berths > 3	island_ferries
SELECT name FROM ferry WHERE capacity > (SELECT capacity FROM ferry WHERE name = 'Morning Star')	island_ferries
SELECT day FROM crossing GROUP BY day ORDER BY count(*) DESC LIMIT 1	island_ferries
SELECT DISTINCT T1.name FROM ferry AS T1 JOIN crossing AS T2 ON T1.ferry_id = T2.ferry_id JOIN port AS T3 ON T2.port_id = T3.port_id WHERE T3.island = 'Skarra'	island_ferries
SELECT T1.name, T1.island FROM port AS T1 JOIN crossing AS T2 ON T1.port_id = T2.port_id GROUP BY T1.port_id ORDER BY sum(T2.passengers) DESC LIMIT 1	island_ferries
SELECT T1.name FROM ferry AS T1 JOIN crossing AS T2 ON T1.ferry_id = T2.ferry_id WHERE T2.day = 'Monday' EXCEPT SELECT T1.name FROM ferry AS T1 JOIN crossing AS T2 ON T1.ferry_id = T2.ferry_id WHERE T2.day = 'Friday'	island_ferries
SELECT name, fuel FROM ferry WHERE ferry_id NOT IN (SELECT ferry_id FROM crossing)	island_ferries
SELECT T1.name FROM ferry AS T1 JOIN crossing AS T2 ON T1.ferry_id = T2.ferry_id WHERE T2.day = 'Saturday' ORDER BY T2.delay_minutes DESC LIMIT 1	island_ferries
